site_name: redkit for Python
docs_dir: python
site_dir: ../../build/reference/python
use_directory_urls: false
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../../bindings-python]
          options:
            extensions: [unpack_typeddict]
            inherited_members: true
            members_order: source
            filters: ["!^_", "^__init__$"]
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_if_no_docstring: true
            show_bases: false
            show_source: false
