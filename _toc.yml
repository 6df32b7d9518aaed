format: jb-book
root: book/index
parts:
  # - caption: Start
  #   numbered: 1
  #   chapters:
  - caption: Manual
    chapters:
      - file: book/manual/build
  - caption: Appendix
    chapters:
      - file: book/references
      - file: book/record
