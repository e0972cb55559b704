"""What turns the chapters into a site and into the folder that JupyterLab shows."""
