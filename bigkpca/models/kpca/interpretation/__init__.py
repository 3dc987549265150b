"""Tables that help a user to read the components of a fitted model.

components.py  the exports and the summary of a run's components
loadings.py    the loadings of named features and of classes
overview.py    each component's share of the variance, extreme words and extreme features
dominance.py   a warning about components that consist of a few words
rotation.py    VARIMAX, and rotation towards a column
neighbours.py  a word's nearest neighbours
analogies.py   the nearest neighbours that support an answer
clusters.py    k-means on the coordinates
presence.py    the features that characterise a group of words
"""
