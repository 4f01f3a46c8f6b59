"""How results reach people and programs: text, tables, limits, the meter, logs and plots."""
