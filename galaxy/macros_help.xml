<macros>
    <token name="@HELP_INPUTS@"><![CDATA[
**What to upload**

- **Space Ranger's result:** pack its ``outs`` folder as a tar.gz or zip file. Only ``filtered_feature_bc_matrix.h5``
  and the ``spatial`` folder are needed, or for Visium HD ``binned_outputs`` and ``spatial``.
- **Or an h5ad file** with raw counts, and positions in ``obsm["spatial"]``.
- **Or the .h5 matrix, or a table of counts,** with the zipped ``spatial`` folder, or with its loose files.

A section is named after its dataset, or its element in a collection. Rename that to rename the section. Slides share
their barcodes, so other files are paired with their sections by name: ``P1.csv`` and ``P1_spatial.zip`` go with ``P1.h5``.
    ]]></token>

    <token name="@HELP_READING@"><![CDATA[
**How to read the result**

Open **Report** with the eye icon. It starts with the verdict, the clones and what to doubt.

- **Tumor:** some spots share gains or losses of DNA. Clones are named A, B, ... by falling size.
- **No copy-number change detected:** this does not rule out cancer, as some tumors have a quiet genome.
- **Inconclusive:** there was too little data, or no usable baseline. It says nothing about the tissue.

A log2 ratio of 0 is the tumor's usual copy number, and -1 is half of it. Before you rely on a result, check that the
clones follow the histology, and that the main events are usual for the type of cancer.

The **Interactive report** lays the maps over the stained image and highlights a clone everywhere. Unless your
administrator has allowed it, Galaxy shows it as source text: download it, and open it in your browser.

Copy number is inferred from RNA. Point mutations, copy-neutral LOH and genome doubling are invisible to it.
It is for research, not for diagnosis.
    ]]></token>

    <token name="@HELP_STAGES@"><![CDATA[
This is one stage of seven: prepare, integrate, infer, call, evolve, markers and export. They are meant for workflows.
The tool **SCOIGET** does them all at once, with the same result.
    ]]></token>
</macros>
