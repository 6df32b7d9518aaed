"""The options that describe a lab's files. Each can be repeated. This module loads quickly."""

#: By group: each option's name, what it takes and its help.
READING = {
    "columns (a heading; A|B if it varies; or @file, @sheet, @folder, @row)": {
        "participant": ("COL", "who answered"),
        "item": ("COL", "the word, face or other stimulus"),
        "condition": ("COL", "the conditions to compare"),
        "levels": ("VALUES", "their order; contrasts are later minus earlier"),
    },
    "trials (several values are written a,b)": {
        "signal": ("COL=VALUES", "what marks a signal trial"),
        "noise": ("VALUES", "what marks a noise trial, if more than one value is left"),
        "response": ("COL=VALUES", 'what means "yes"'),
        "accuracy": ("COL=VALUES", "what means correct, in place of --response"),
        "no": ("VALUES", 'what means "no" (or wrong), if more than one value is left'),
        "neither": ("VALUES", "what means no answer, such as a timeout"),
        "swap": ("COL=VALUES", "the rows on which the keys were the other way round"),
    },
    "confidence ratings, for the ROC and the unequal-variance model": {
        "rating": ("COL[=a,b,c]", "a scale from sure no to sure yes; --response splits it"),
        "confidence": ("COL[=a,b,c]", "how sure each response was, from least to most"),
    },
    "counts, in place of trials": {
        "hits": ("COL", '"yes" to signal'),
        "misses": ("COL", '"no" to signal'),
        "false_alarms": ("COL", '"yes" to noise'),
        "correct_rejections": ("COL", '"no" to noise'),
    },
    "rows and files": {
        "keep": ("COL=VALUES", "analyse only these rows"),
        "drop": ("COL=VALUES", "leave these rows out"),
        "encoding": ("NAME", "of text that is neither Unicode nor Western European"),
    },
}
#: Every setting that `read_data` takes.
NAMES = ("files", *(name for group in READING.values() for name in group))
