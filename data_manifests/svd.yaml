name: Saarbruecken Voice Database
url: https://zenodo.org/api/records/16874898
checksums: one for each archive, from the record at that address
licence: CC BY 4.0, as third parties report it; confirm it on the database's Zenodo page.
citation: Puetzer M, Barry WJ. Saarbruecken Voice Database. Zenodo, doi:10.5281/zenodo.16874898.

faulty_visits:
  # Microphone and electroglottograph swapped (139, 141), or reported corrupt or miscut.
  every_task: [139, 141, 713, 1372, 1573, 2070]
  # Microphone and electroglottograph swapped.
  phrase: [980, 1697]

# The diagnoses are the database's own. Their grouping is model-labelled from the names alone: have a clinician check it
# before relying on it. A visit takes the first of these kinds that any of its diagnoses has; uncertain ones are left out.
lesions:
  malignant:
    - Carcinoma in situ
    - Epiglottiskarzinom
    - Hypopharynxtumor
    - Kehlkopftumor
    - Mesopharynxtumor
    - Stimmlippenkarzinom
  uncertain: # possibly premalignant, or after cancer surgery
    - Chordektomie
    - Dysplastische Dysphonie
    - Dysplastischer Kehlkopf
    - Frontolaterale Teilresektion
    - Leukoplakie
  benign:
    - Chondrom
    - Cyste
    - Fibrom
    - Granulom
    - Intubationsgranulom
    - Kontaktpachydermie
    - Laryngitis
    - Laryngozele
    - Monochorditis
    - Papillom
    - Phonationsknötchen
    - Reinke Ödem
    - Stimmlippenpolyp
    - Valleculacyste
