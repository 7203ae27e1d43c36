<% macro defaults(folder) %>
defaults:
  run:
    shell: bash
<% if folder %>
    working-directory: << folder | quoted >>
<% endif %>
<% endmacro %>
<% macro steps(pushes=false) %>
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: << "true" if pushes else "false" >>
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install specmill
        run: << make >> install-specmill
<%- if secrets %>

        # For a private source: pip puts a secret where << requirements >> has ${ITS_NAME}.
        env:
<%- for name in secrets %>

          << name >>: ${{ secrets.<< name >> }}
<%- endfor %>
<%- endif %>
<%- endmacro %>
