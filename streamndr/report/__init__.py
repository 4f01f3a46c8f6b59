"""How results reach people and programs.

    tables/   what each command prints, in a file for each
    plots/    what `--plot` draws, likewise
    page/     what `--report` and `streamndr report` write as HTML

The files beside them are shared, also with the outputs in `streamndr.live`:

    text, console, progress                       text that is safe in a terminal
    encoding, row_files, growing_file             JSON and CSV, and files that are written as a run goes on
    limits, facts, remarks                        what is said of one summary
    corpus_remarks, regressions                   what is said of a corpus
    tracing, timeline, fields, scales             readings made ready to draw
"""
