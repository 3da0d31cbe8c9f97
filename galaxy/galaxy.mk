# Galaxy and planemo are installed on first use, each in an environment of its own.
GALAXY_INSTALL = PYTHON='$(PYTHON)' galaxy/testing/install.sh

.PHONY: galaxy-lint galaxy-test galaxy-data galaxy-serve galaxy-lock

galaxy-lint: ## Lint the Galaxy tools and workflow with planemo; a warning fails it
	folder=$$($(GALAXY_INSTALL) planemo) \
	&& "$$folder/bin/planemo" lint --fail_level warn --report_level warn galaxy/scoiget_*.xml \
	&& "$$folder/bin/planemo" workflow_lint --fail_level warn --report_level warn galaxy/workflows

galaxy-data: env ## Write the stage tools' test inputs with this checkout's method
	$(BIN)/python galaxy/testing/make_stages.py

galaxy-test: galaxy-data ## Test the tools and the workflow in a real Galaxy on loopback; ARGS go to pytest
	folder=$$($(GALAXY_INSTALL) galaxy) && planemo=$$($(GALAXY_INSTALL) planemo) \
	&& PLANEMO_ENV="$$planemo" "$$folder/bin/python" -m pytest galaxy/testing $(ARGS)

galaxy-serve: env ## Start a throwaway Galaxy with the tools, on loopback
	folder=$$($(GALAXY_INSTALL) galaxy) && exec "$$folder/bin/python" galaxy/testing/server.py

GALAXY_COMPILE = uv pip compile - --quiet --python-version $(PYTHON_VERSION) --no-header --no-annotate $(ARGS)
galaxy-lock: ## Update the locks of Galaxy and planemo (needs uv)
	echo galaxy==26.1.1 | $(GALAXY_COMPILE) --output-file locks/galaxy.txt
	echo planemo==0.75.48 | $(GALAXY_COMPILE) --output-file locks/planemo.txt
