"""Each module here covers one subject, with jobs that run in their own processes and tables of results."""
