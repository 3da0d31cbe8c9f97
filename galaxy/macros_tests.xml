<macros>
    <!-- Tests. testing/make_data.py simulates the data, and checks that it holds the events named here. -->

    <xml name="assert_planted_events">
        <output name="events" ftype="tabular">
            <assert_contents>
                <has_line_matching expression="clone\tchromosome\tstart\tend\tcytoband\ttype\t.*"/>
                <has_line_matching expression="A\tchr2\t\d+\t\d+\t\S+\tgain\t.*"/>
                <has_line_matching expression="A\tchr5\t\d+\t\d+\t\S+\tloss\t.*"/>
            </assert_contents>
        </output>
    </xml>

    <xml name="assert_report">
        <output name="report_html" ftype="html">
            <assert_contents>
                <has_text text="Tumor"/>
            </assert_contents>
        </output>
        <output name="report_pdf" ftype="pdf">
            <assert_contents>
                <has_size min="100000"/>
            </assert_contents>
        </output>
        <output name="tree" ftype="newick">
            <assert_contents>
                <has_line_matching expression="\(.*A.*\)normal;"/>
            </assert_contents>
        </output>
        <output_collection name="figures" type="list">
            <element name="clone_map" ftype="png">
                <assert_contents>
                    <has_image_width min="500"/>
                </assert_contents>
            </element>
        </output_collection>
    </xml>

    <xml name="assert_keys" tokens="keys">
        <output name="output" ftype="h5ad">
            <assert_contents>
                <has_h5_keys keys="@KEYS@"/>
            </assert_contents>
        </output>
    </xml>
</macros>
