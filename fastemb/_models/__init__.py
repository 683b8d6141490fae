"""What training gives: word vectors, their queries, and sentence encoders."""
