"""One module for each subject: the jobs that run in their own processes, and the tables made of them."""
