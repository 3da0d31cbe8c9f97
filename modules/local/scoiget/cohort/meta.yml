name: scoiget_cohort
description: Find the gains and losses that patients share, and write tables, figures and a page
keywords:
- spatial transcriptomics
- copy number
- cohort
tools:
- scoiget:
    description: Copy number and clones from spatial gene counts
    licence:
    - MIT
input:
- - patients:
      type: list
      description: 'A map for each patient: `patient`, and `result` (patients/FOLDER) or `error`; optionally `traits`, a map of text'
  - results:
      type: directory
      description: The result folders
- options:
    type: map
    description: 'Options of the command, with underscores, such as `[compare_key: ''response'']`; no files'
output:
  table:
  - cohort.tsv:
      type: file
      description: A row for each patient
  page:
  - cohort.html:
      type: file
      description: The cohort's page
  tables:
  - '{cohort_*.tsv,recurrent.tsv}':
      type: file
      description: Patients by arm and by gene, frequencies, recurrent changes, quality and the comparison
  segments:
  - cohort*.seg:
      type: file
      description: The segments of every patient, and of every clone
  figures:
  - cohort_figures/*:
      type: file
      description: The page's figures; none if every patient failed
  versions:
  - versions.yml:
      type: file
      description: The version of scoiget
