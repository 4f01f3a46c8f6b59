"""How results reach people and programs.

    live/     what `watch` and `demo` write as they run
    meter/    the terminal meter's layout
    tables/   the other commands' results, a file for each command
    plots/    what `--plot` draws, likewise

The files beside them are what those share: text, JSON and CSV, limits, alarms and remarks.
"""
