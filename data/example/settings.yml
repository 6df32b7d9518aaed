# How the chapter analyze_data reads this folder. The names are the options of `sdt analyze`.
files: [.]
participant: participant
item: word
condition: list
levels: shallow,deep
signal: status=old
response: key_resp.keys=f
swap: old_key=j
neither: None
keep: phase=test
