name: scoiget_prepare
description: Read one input, filter its spots and place its genes
keywords:
- spatial transcriptomics
- copy number
- prepare
tools:
- scoiget:
    description: Copy number and clones from spatial gene counts
    licence:
    - MIT
input:
- - meta:
      type: map
      description: '`id` names the task and its files, and must be a plain file name. `bytes`, the size of the counts, sets its memory'
  - section:
      type: file
      description: A Space Ranger folder, archive or matrix, an h5ad, or a SpatialData store; `meta.sample` names it
  - annotations:
      type: file
      description: 'Labels of spots as a Loupe CSV, joined by barcode. Optional: give [].'
  - positions:
      type: file
      description: 'Positions of the spots, where they are not beside the matrix. Optional: give [].'
  - outlines:
      type: file
      description: 'Nucleus or cell outlines as GeoJSON. The Visium HD bins that each covers are summed. Optional: give
        [].'
  - alleles:
      type: file
      description: "Allele counts: cellsnp-lite's output folder, or Numbat's allele table. Optional: give []."
  - companions:
      type: file
      description: 'What belongs beside a matrix file, such as its `spatial` folder. Optional: give [].'
- gtf:
    type: file
    description: 'Gene positions as a GTF, for any other genome or release. Optional: give [].'
- options:
    type: map
    description: 'Options of the command, with underscores, such as `[seed: 1]`; no files'
output:
  h5ad:
  - - meta:
        type: map
        description: '`id` names the task and its files, and must be a plain file name'
    - ${prefix}.prepared.h5ad:
        type: file
        description: The data with this stage's result
  versions:
  - versions.yml:
      type: file
      description: The version of scoiget
