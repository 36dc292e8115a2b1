"""The experiments of the D²SEM paper, on our corpora."""
