<tool id="scoiget_run" name="SCOIGET" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds the tumor, its clones and their tree in Visium sections</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
@PAIR_FILES@ scoiget-run
    @PREPARE_ARGUMENTS@
    @INTEGRATE_ARGUMENTS@
    @INFER_ARGUMENTS@
    --resolution $advanced.resolution
    --bootstraps $advanced.bootstraps
    $file_option('--gene-sets', $advanced.gene_sets, $links)
    $option('--groups', $groups)
    $advanced.report
    @COMPARE_ARGUMENTS@
    @SURVIVAL_ARGUMENTS@
    --seed $advanced.seed
    @THREADS@
    --outdir results
@PRINT_REPORT@
@END@
    ]]></command>
    <expand macro="pair_files" sections="$inputs" all_sections="True"/>
    <inputs>
        <!-- Optional, so that Galaxy does not preselect the newest dataset, which may be an earlier result. -->
        <param name="inputs" type="data" format="@SECTION_FORMATS@" multiple="true" optional="true" label="Sections of one patient"
            help="Always needed. Space Ranger's outs folder as a tar.gz or zip file, or an h5ad file: then this is all that is needed. An .h5 matrix or a table of counts needs its positions too. Choose one, several or a collection."/>
        <expand macro="section_files"/>
        <expand macro="groups"/>
        <expand macro="ploidy"/>
        <expand macro="reference"/>
        <expand macro="reading"/>
        <expand macro="compare" optional="true" expanded="false"/>
        <expand macro="survival" optional="true" expanded="false"/>
        <section name="advanced" title="Advanced options">
            <expand macro="resolution"/>
            <expand macro="infer_options"/>
            <expand macro="bootstraps"/>
            <expand macro="gene_sets"/>
            <expand macro="report"/>
            <expand macro="seed"/>
        </section>
    </inputs>
    <outputs>
        <expand macro="results"/>
    </outputs>
    <tests>
        <!-- An archive, with nothing else set -->
        <test expect_num_outputs="13">
            <param name="inputs" value="primary.tar.gz" ftype="tar.gz"/>
            <expand macro="assert_planted_events"/>
            <expand macro="assert_report"/>
            <output name="spots" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="primary\t[ACGT]+-1\t.*\tA\t.*" min="20"/>
                    <has_line_matching expression="primary\t[ACGT]+-1\t.*\tnormal\t.*" min="20"/>
                </assert_contents>
            </output>
            <assert_stdout>
                <has_line_matching expression="Tumor\. .*"/>
            </assert_stdout>
        </test>
        <!-- A bare matrix with its positions, labels to compare, a ploidy, a reference and DNA, without the report -->
        <test expect_num_outputs="10">
            <param name="inputs" value="primary.h5" ftype="h5"/>
            <param name="positions" value="positions.csv" ftype="csv"/>
            <param name="annotations" value="primary.csv" ftype="csv"/>
            <param name="groups" value="region"/>
            <param name="ploidy" value="2.1"/>
            <section name="reference">
                <param name="reference_key" value="region"/>
                <param name="reference_cat" value="stroma&#10;benign"/>
            </section>
            <section name="compare">
                <param name="dna" value="dna.seg" ftype="tabular"/>
                <param name="dna_genome" value="GRCh38"/>
            </section>
            <section name="advanced">
                <param name="report" value="false"/>
            </section>
            <expand macro="assert_planted_events"/>
            <output name="group_segments" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="tumor\tchr2\t.*"/>
                </assert_contents>
            </output>
            <output name="summary" ftype="json">
                <assert_contents>
                    <has_text text="&quot;ploidy_source&quot;: &quot;given&quot;"/>
                    <has_text_matching expression="&quot;baseline&quot;: &quot;[^&quot;]*reference"/>
                    <has_text text="&quot;platform&quot;: &quot;visium&quot;"/>
                </assert_contents>
            </output>
            <output_collection name="tables" type="list" count="4">
                <element name="compare" ftype="tabular">
                    <assert_contents>
                        <has_line_matching expression="tumor\t\d+\t0\.[6-9].*"/>
                    </assert_contents>
                </element>
            </output_collection>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

From the gene counts of Visium or Visium HD sections, SCOIGET infers gains and losses of DNA. It maps the tumor, divides
it into clones, builds their family tree, and finds the genes and pathways that set them apart.

Sections that you give together share their clones and one tree, so run each patient separately.

@HELP_INPUTS@

@HELP_READING@
    ]]></help>
    <expand macro="citations">
        <citation type="doi">@DOI_HARMONY@</citation>
        <citation type="doi">@DOI_LEIDEN@</citation>
        <citation type="doi">@DOI_PAGA@</citation>
    </expand>
</tool>
