<macros>
    <!-- Forms. tests/test_galaxy.py holds their options, defaults and bounds to the command's. -->

    <xml name="text" tokens="argument,label,help" token_area="false">
        <param argument="@ARGUMENT@" type="text" optional="true" area="@AREA@" label="@LABEL@" help="@HELP@">
            <!-- Labels must match the data letter for letter, so they are quoted rather than altered. -->
            <sanitizer sanitize="false"/>
            <validator type="regex" message="Remove the control characters">[^\x00-\x08\x0b\x0c\x0e-\x1f]*$</validator>
        </param>
    </xml>

    <xml name="genomes">
        <option value="GRCh38">Human GRCh38 (hg38)</option>
        <option value="GRCh37">Human GRCh37 (hg19)</option>
        <option value="GRCm39">Mouse GRCm39 (mm39)</option>
        <option value="GRCm38">Mouse GRCm38 (mm10)</option>
    </xml>

    <xml name="stage_input" tokens="source">
        <param name="input" type="data" format="h5ad" label="Output of @SOURCE@"/>
    </xml>

    <xml name="section_files">
        <param argument="--positions" type="data" format="@TABLE_FORMATS@,parquet,geojson,zip,tar,tar.gz,tgz,gz" multiple="true" optional="true" label="Spot positions"
            help="For an .h5 matrix or a table of counts: Space Ranger's spatial folder as a zip or tar.gz file, or only its tissue_positions file. With several sections, name each file like its section."/>
        <param name="images" type="data" format="png,jpg,json" multiple="true" optional="true" label="Image and scale factors"
            help="To draw the maps on the stain, where the positions are a loose file: choose both tissue_hires_image.png and scalefactors_json.json."/>
        <param argument="--annotations" type="data" format="@TABLE_FORMATS@" multiple="true" optional="true" label="Labels from Loupe Browser"
            help="A CSV of barcodes and regions, to see on a map or to mark normal tissue. With several sections, name each file like its section; not all need one."/>
        <param argument="--alleles" type="data" format="@TABLE_FORMATS@,zip,tar,tar.gz,tgz,gz" multiple="true" optional="true" label="Allele counts"
            help="To find LOH and measure the ploidy: cellsnp-lite's output folder as a zip or tar.gz file, or Numbat's allele table. Probe panels have none. With several sections, name each file like its section."/>
    </xml>

    <xml name="reading">
        <section name="reading" title="Genome, Visium HD and quality control">
            <param argument="--genome" type="select" optional="true" label="Genome" help="Leave it empty to detect it from the genes.">
                <expand macro="genomes"/>
            </param>
            <param argument="--gtf" type="data" format="gtf,gtf.gz" optional="true" label="Gene positions" help="A GTF file, for any other species or release."/>
            <param argument="--hd-bin" type="select" optional="true" label="Visium HD resolution" help="Leave it empty for 8 µm, or the nearest size in the data.">
                <option value="2">2 µm bins</option>
                <option value="8">8 µm bins</option>
                <option value="16">16 µm bins</option>
                <option value="cells">Cells, as Space Ranger segmented them</option>
            </param>
            <param argument="--outlines" type="data" format="geojson,json" multiple="true" optional="true" label="Your own cell outlines, for Visium HD"
                help="GeoJSON, as from QuPath or StarDist. The 2 µm bins in each outline are summed. With several sections, name each file like its section."/>
            <param argument="--min-counts" type="integer" value="10" min="1" max="1000000" label="Fewest counts in a spot" help="Spots with fewer are dropped. Visium HD bins and cells need only one."/>
            <expand macro="text" argument="--sample-key" label="Column that names the sections" help="For one h5ad that holds several sections. Leave it empty if the column is called sample."/>
        </section>
    </xml>

    <xml name="reference">
        <section name="reference" title="Known normal tissue" help="None is needed, but it gives the most reliable baseline.">
            <expand macro="text" argument="--reference-key" label="Column of labels" help="Its heading in the Loupe CSV or the h5ad. Type sample to mark whole sections as normal."/>
            <expand macro="text" argument="--reference-cat" area="true" label="Labels that mean normal" help="One on each line, such as stroma, or with | between them; or the names of the normal sections."/>
        </section>
    </xml>

    <xml name="ploidy">
        <param argument="--ploidy" type="float" optional="true" min="1" max="8" label="Ploidy of the tumor"
            help="Its mean copy number, if you know it from DNA or flow cytometry. Left empty, it is assumed, and whole copies are less certain."/>
    </xml>

    <xml name="groups">
        <expand macro="text" argument="--groups" label="Column of labels to compare"
            help="Its heading in the Loupe CSV or the h5ad. Each label, such as in situ and invasive, gets a profile of its own."/>
    </xml>

    <xml name="infer_options">
        <param argument="--reference" type="data" format="h5ad" optional="true" label="Reference of normal samples"
            help="An output of SCOIGET reference. A probe-panel section that is all tumor needs one."/>
        <param argument="--genes-per-bin" type="integer" value="25" min="5" max="200" label="Genes in each bin along the genome" help="Fewer genes give finer but noisier profiles of spots."/>
        <param argument="--epochs" type="integer" value="20" min="1" max="10000" label="Most rounds of training" help="More take longer."/>
        <param argument="--smoother" type="select" label="Remove noise with">
            <option value="network" selected="true">The graph network</option>
            <option value="neighbors">The average of neighboring spots</option>
        </param>
        <param argument="--device" type="select" label="Run the network on">
            <option value="auto" selected="true">A GPU if this Galaxy offers one, else the CPU</option>
            <option value="cpu">The CPU</option>
            <option value="cuda">A GPU, and fail without one</option>
        </param>
    </xml>

    <xml name="resolution">
        <param argument="--resolution" type="float" value="1.0" min="0.05" max="20" label="Resolution" help="Higher values cut the tissue into more domains, from which clones are merged."/>
    </xml>

    <xml name="bootstraps">
        <param argument="--bootstraps" type="integer" value="200" min="0" max="10000" label="Resamplings of the tree" help="They give each branch its support."/>
    </xml>

    <xml name="gene_sets">
        <param argument="--gene-sets" type="data" format="tabular,txt" optional="true" label="Gene sets" help="A GMT file of pathways to test. Leave it empty for the MSigDB Hallmark sets."/>
    </xml>

    <xml name="report">
        <param argument="--report" type="boolean" truevalue="--report" falsevalue="--no-report" checked="true" label="Make the report" help="Without it you get the clones' tables sooner, but no tree, markers or figures."/>
    </xml>

    <xml name="seed">
        <param argument="--seed" type="integer" value="0" min="0" max="2147483647" label="Random seed" help="A finding that you can trust returns with another seed."/>
    </xml>

    <xml name="compare" tokens="optional,expanded">
        <section name="compare" title="DNA of the same tumor" expanded="@EXPANDED@">
            <param argument="--dna" type="data" format="@TABLE_FORMATS@" optional="@OPTIONAL@" label="Copy-number segments" help="From CNVkit, GATK, DRAGEN, ASCAT, FACETS or PURPLE, or a table of chrom, start, end and log2."/>
            <!-- Optional even where it is needed: Galaxy would otherwise preselect a build, and a wrong one goes unnoticed. -->
            <param argument="--dna-genome" type="select" optional="true" label="Their genome build" help="Needed with the segments, since no segment format states it.">
                <expand macro="genomes"/>
            </param>
            <expand macro="text" argument="--dna-sample" label="Sample" help="Only if the file holds several."/>
        </section>
    </xml>

    <xml name="survival" tokens="optional,expanded">
        <section name="survival" title="Survival in another cohort" expanded="@EXPANDED@">
            <param argument="--survival-expression" type="data" format="@TABLE_FORMATS@" optional="@OPTIONAL@" label="Expression" help="A row for each gene and a column for each patient, as from TCGA."/>
            <param argument="--survival-outcomes" type="data" format="@TABLE_FORMATS@" optional="@OPTIONAL@" label="Outcomes" help="A row for each patient, with the time of follow-up and whether the event happened."/>
            <expand macro="text" argument="--survival-gene" label="Genes to test" help="Separated by commas. Leave it empty to test the clones' markers."/>
            <expand macro="text" argument="--survival-time" label="Column with the time" help="Leave it empty for the usual names, such as time or OS.time."/>
            <expand macro="text" argument="--survival-event" label="Column with the event" help="Leave it empty for the usual names, such as event, status or OS."/>
        </section>
    </xml>
</macros>
