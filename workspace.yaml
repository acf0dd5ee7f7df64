# The study in DELICIOUS_STUDY, or else the demo.
load_from:
  - python_module:
      module_name: delicious_assets.workspace
      location_name: delicious
