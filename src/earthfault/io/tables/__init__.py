"""CSV, TSV, text and xlsx tables, as spreadsheets, oscilloscopes and simulators save them."""
