"""Linear discriminative learning (LDL; Baayen et al. 2019): mappings between the forms and the meanings of words.

Each word is a row of C, which marks its cues (n-grams), and a row of S, which is its meaning vector. Comprehension is
Ŝ = CF. Production is Ĉ = SG, followed by a search for the sequence of overlapping cues that fits ĉ best. F and G are
learnt as in NDL. By default a kernel between meanings, learnt from the paradigms, takes the place of G. The names
follow the package JudiLing.

- cues.py: C, and which cue may follow which.
- meanings.py: S.
- matrices.py: a run's sizes, and its C and S.
- training.py: the stages that learn and store the mappings.
- cells.py: the division of a meaning into a lexeme and a paradigm cell.
- paradigm_kernel.py: regression with the learnt kernel.
- model.py: comprehension and production by the stored mappings.
- search.py: the beam search for sequences of cues.
- positions.py: the support for a cue at a position.
- nearest.py: correlations between vectors.
- measures.py: predictors for psycholinguistic data.
- reading.py, planning.py, exports.py: a job's input, its defaults and its output.
"""
