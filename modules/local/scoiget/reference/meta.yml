name: scoiget_reference
description: Build a reference from normal samples
keywords:
- spatial transcriptomics
- copy number
- reference
tools:
- scoiget:
    description: Copy number and clones from spatial gene counts
    licence:
    - MIT
input:
- - meta:
      type: map
      description: '`id` names the task and its files, and must be a plain file name. `bytes`, the size of the counts, sets its memory'
  - inputs:
      type: file
      description: Normal sections, as Space Ranger folders, archives or h5ad files
- gtf:
    type: file
    description: Gene positions, or `[]`
- options:
    type: map
    description: 'Options of the command, with underscores, such as `[min_counts: 5]`; no files'
output:
  h5ad:
  - - meta:
        type: map
        description: '`id` names the task and its files, and must be a plain file name'
    - ${prefix}.h5ad:
        type: file
        description: The reference
  versions:
  - versions.yml:
      type: file
      description: The version of scoiget
