<macros>
    <!-- Outputs. The history lists the last one first, so the report comes last. -->

    <xml name="stage_output" tokens="label">
        <data name="output" format="h5ad" from_work_dir="output.h5ad" label="@LABEL@ (${tool.name} on ${on_string})"/>
    </xml>

    <xml name="result" tokens="name,format,file,label">
        <data name="@NAME@" format="@FORMAT@" from_work_dir="results/@FILE@" label="@LABEL@ (${tool.name} on ${on_string})">
            <yield/>
        </data>
    </xml>

    <xml name="report_result" tokens="name,format,file,label">
        <data name="@NAME@" format="@FORMAT@" from_work_dir="results/@FILE@" label="@LABEL@ (${tool.name} on ${on_string})">
            <filter>advanced['report']</filter>
        </data>
    </xml>

    <xml name="groups_result" tokens="name,file,label">
        <data name="@NAME@" format="tabular" from_work_dir="results/@FILE@" label="@LABEL@ (${tool.name} on ${on_string})">
            <filter>groups and groups.strip()</filter>
        </data>
    </xml>

    <xml name="results">
        <collection name="loupe" type="list" label="Clones for Loupe Browser (${tool.name} on ${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.csv$" directory="results/loupe" format="csv"/>
        </collection>
        <collection name="tables" type="list" label="More tables (${tool.name} on ${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;(?!spots|events|markers|group_).+)\.tsv$" directory="results" format="tabular"/>
        </collection>
        <collection name="figures_pdf" type="list" label="Figures as PDF (${tool.name} on ${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.pdf$" directory="results/figures" format="pdf"/>
            <filter>advanced['report']</filter>
        </collection>
        <collection name="figures" type="list" label="Figures (${tool.name} on ${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.png$" directory="results/figures" format="png"/>
            <filter>advanced['report']</filter>
        </collection>
        <expand macro="result" name="h5ad" format="h5ad" file="scoiget.h5ad" label="Whole result as AnnData"/>
        <expand macro="result" name="summary" format="json" file="summary.json" label="Summary"/>
        <expand macro="report_result" name="tree" format="newick" file="tree.nwk" label="Clone tree"/>
        <expand macro="report_result" name="markers" format="tabular" file="markers.tsv" label="Marker genes"/>
        <expand macro="groups_result" name="group_clones" file="group_clones.tsv" label="Spots by label and clone"/>
        <expand macro="groups_result" name="group_differences" file="group_differences.tsv" label="Where the labels differ"/>
        <expand macro="groups_result" name="group_segments" file="groups.seg" label="Segments of each label, for IGV"/>
        <expand macro="result" name="segments" format="tabular" file="clones.seg" label="Segments for IGV"/>
        <expand macro="result" name="events" format="tabular" file="events.tsv" label="Gains and losses"/>
        <expand macro="result" name="spots" format="tabular" file="spots.tsv" label="Clone of each spot"/>
        <expand macro="report_result" name="report_html" format="html" file="report.html" label="Interactive report, to download"/>
        <expand macro="report_result" name="report_pdf" format="pdf" file="report.pdf" label="Report"/>
    </xml>
</macros>
