# The same pinned versions as `make setup`: conda env create -f environment.yml
name: sdt
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  - pip:
      - -r requirements.txt
      - -e .
