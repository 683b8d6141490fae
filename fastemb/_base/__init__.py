"""Every other package builds on these errors, option checks, threads, progress reports and files."""
