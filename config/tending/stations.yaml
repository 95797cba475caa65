# The operator edits this file, also while the executor runs. A tag marks each place on the floor.
rack: {tag: 1}
charger: {tag: 2}
cnc1: {tag: 11}
cnc2: {tag: 12}
