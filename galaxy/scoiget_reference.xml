<tool id="scoiget_reference" name="SCOIGET reference" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>builds a reusable reference from normal samples</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
@PAIR_FILES@ scoiget-reference
    @PREPARE_ARGUMENTS@
    @INTEGRATE_ARGUMENTS@
    @THREADS@
    --output output.h5ad
@END@
    ]]></command>
    <expand macro="pair_files" sections="$inputs" all_sections="True"/>
    <inputs>
        <param name="inputs" type="data" format="@SECTION_FORMATS@" multiple="true" optional="true" label="Normal sections or single cells"
            help="Always needed. Of the same assay as your tumors. To use only some of their spots, name those under Known normal spots."/>
        <expand macro="section_files"/>
        <expand macro="reference"/>
        <expand macro="reading"/>
    </inputs>
    <outputs>
        <expand macro="stage_output" label="Reference of normal samples"/>
    </outputs>
    <tests>
        <test expect_failure="true" expect_exit_code="1">
            <param name="inputs" value="primary.tar.gz" ftype="tar.gz"/>
            <assert_stderr>
                <has_text_matching expression="have copy-number changes|a reference needs"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Learns your assay's bias and noise, gene by gene, from normal samples. Give the output to **SCOIGET** or
**SCOIGET infer** as the *Reference of normal samples*. With it, a probe-panel section that is all tumor gets an answer.

Samples with copy-number changes are refused.
    ]]></help>
    <expand macro="citations"/>
</tool>
