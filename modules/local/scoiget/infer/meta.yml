name: scoiget_infer
description: Estimate each spot's copy number with the graph network
keywords:
- spatial transcriptomics
- copy number
- infer
tools:
- scoiget:
    description: Copy number and clones from spatial gene counts
    licence:
    - MIT
input:
- - meta:
      type: map
      description: '`id` names the task and its files, and must be a plain file name'
  - h5ad:
      type: file
      description: The patient's data, as the stage before wrote it
  - ploidy:
      type: float
      description: 'The tumor''s mean copy number. Optional: give [].'
- reference:
    type: file
    description: A reference of normal samples, or `[]`
- options:
    type: map
    description: 'Options of the command, with underscores, such as `[seed: 1]`; no files'
output:
  h5ad:
  - - meta:
        type: map
        description: '`id` names the task and its files, and must be a plain file name'
    - ${prefix}.inferred.h5ad:
        type: file
        description: The data with this stage's result
  versions:
  - versions.yml:
      type: file
      description: The version of scoiget
