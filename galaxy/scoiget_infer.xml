<tool id="scoiget_infer" name="SCOIGET infer" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>estimates the copy number of each spot</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
scoiget-infer '$link($input, $links)'
    @INFER_ARGUMENTS@
    --seed $advanced.seed
    @THREADS@
    --output output.h5ad
@END@
    ]]></command>
    <inputs>
        <expand macro="stage_input" source="SCOIGET integrate"/>
        <expand macro="ploidy"/>
        <section name="advanced" title="Advanced options">
            <expand macro="infer_options"/>
            <expand macro="seed"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="stage_output" label="Copy number of spots"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="input" value="joined.h5ad" ftype="h5ad"/>
            <expand macro="assert_keys" keys="uns/inferred/findings,uns/scoiget/timings/infer"/>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Compares each spot's expression along the genome with that of normal tissue, and removes noise with a graph network over
neighboring spots. It is the only stage that can use a GPU. Give the output to **SCOIGET call**.

@HELP_STAGES@
    ]]></help>
    <expand macro="citations"/>
</tool>
