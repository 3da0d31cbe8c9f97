<tool id="scoiget_prepare" name="SCOIGET prepare" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>reads a section and filters its spots</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
@PAIR_FILES@ scoiget-prepare
    @PREPARE_ARGUMENTS@
    @THREADS@
    --output output.h5ad
@END@
    ]]></command>
    <!-- A job cannot tell whether it is one of several, so it always pairs by name. -->
    <expand macro="pair_files" sections="[$input]" all_sections="False"/>
    <inputs>
        <param name="input" type="data" format="@SECTION_FORMATS@" label="Section"
            help="Space Ranger's outs folder as a tar.gz or zip file, an h5ad file, an .h5 matrix or a table of counts. A collection gives a job for each section. Here a file below is used only if it is named like its section, even with one section."/>
        <expand macro="section_files"/>
        <expand macro="reading"/>
    </inputs>
    <outputs>
        <expand macro="stage_output" label="Prepared section"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="input" value="metastasis.zip" ftype="zip"/>
            <section name="reading">
                <param name="genome" value="GRCh37"/>
            </section>
            <expand macro="assert_keys" keys="obsm/spatial,var/chromosome,uns/images/0/image"/>
            <assert_stderr>
                <has_text_matching expression="metastasis: 200 of 200 spots.*GRCh37"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Reads one input, drops spots with too few counts, and places each gene on the genome. Give the output to
**SCOIGET integrate**, even if there is only one section.

@HELP_STAGES@

@HELP_INPUTS@
    ]]></help>
    <expand macro="citations"/>
</tool>
