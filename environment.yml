# The same requirements as pyproject.toml, with its book, test and dask extras. Its caps for Intel
# Macs are about PyPI's wheels, so conda does without them.
name: ecimp
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11,<3.14  # what conda-forge's builds were tried on
  - cloudpickle>=3
  - duckdb>=1.4
  - filelock>=3.20.3
  - joblib>=1.4
  - matplotlib>=3.9
  - networkx>=3.2
  - numba>=0.61
  - numpy>=2.0
  - openpyxl>=3.1.5
  - pandas>=2.2.2
  - platformdirs>=4
  - pooch>=1.8
  - scikit-learn>=1.5
  - scipy>=1.13
  - seaborn>=0.13.2
  - threadpoolctl>=3.1
  - tqdm>=4.66
  - altair>=6
  - ipykernel>=6.29
  - jupyter-book>=1.0.4,<2
  - jupyterlab>=4
  - papermill>=2.6
  - vl-convert-python>=1.9,<2
  - hypothesis
  - mypy
  - nbval>=0.11
  - pytest>=8
  - pytest-xdist
  - ruff
  - distributed>=2024.8
  - pip
  - pip:
      - cynetdiff; python_version < '3.14' and (sys_platform == 'darwin' or (sys_platform == 'linux' and platform_machine == 'x86_64'))
      - playwright
      - sphinx-mathjax-offline
      - -e .
