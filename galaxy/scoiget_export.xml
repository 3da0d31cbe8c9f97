<tool id="scoiget_export" name="SCOIGET export" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>writes the report, tables and figures</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
scoiget-export '$link($input, $links)'
    $option('--groups', $groups)
    $advanced.report
    @THREADS@
    --outdir results
@PRINT_REPORT@
@END@
    ]]></command>
    <inputs>
        <expand macro="stage_input" source="SCOIGET markers"/>
        <expand macro="groups"/>
        <section name="advanced" title="Advanced options">
            <expand macro="report"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="results"/>
    </outputs>
    <tests>
        <test expect_num_outputs="13">
            <param name="input" value="marked.h5ad" ftype="h5ad"/>
            <expand macro="assert_planted_events"/>
            <expand macro="assert_report"/>
            <output_collection name="loupe" type="list" count="1">
                <element name="primary" ftype="csv">
                    <assert_contents>
                        <has_line line="Barcode,scoiget_clone,scoiget_domain"/>
                        <has_n_lines n="201"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Turns a finished analysis into its report, tables, tree and figures. With the report switched off, it also takes the
output of **SCOIGET call**.

@HELP_STAGES@

@HELP_READING@
    ]]></help>
    <expand macro="citations"/>
</tool>
