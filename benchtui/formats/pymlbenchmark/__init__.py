"""pymlbenchmark: result CSVs, their machine files, and the dumps of failed validations."""
