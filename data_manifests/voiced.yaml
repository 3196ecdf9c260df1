name: VOICED 1.0.0
url: https://physionet.org/files/voiced/1.0.0
checksums: SHA-256, from SHA256SUMS.txt at that address
licence: Open Data Commons Attribution License v1.0; confirm it on the corpus's PhysioNet page.
citation: >-
  Cesari U, De Pietro G, Marciano E, Niri C, Sannino G, Verde L. A new database of healthy and pathological voices.
  Computers & Electrical Engineering 68 (2018) 310-321. PhysioNet, doi:10.13026/C25Q2N.

diagnoses:
  healthy: healthy
  hyperkinetic dysphonia: hyperkinetic dysphonia
  hypokinetic dysphonia: hypokinetic dysphonia
  reflux laryngitis: reflux laryngitis

# Manifest column: the line of voiceNNN-info.txt that fills it.
fields:
  age: Age
  vhi: Voice Handicap Index (VHI) Score
  rsi: Reflux Symptom Index (RSI) Score
  occupation: Occupation status
  smoker: Smoker
  cigarettes_per_day: Number of cigarettes smoked per day
  alcohol: Alcohol consumption
  alcohol_amount: Number of glasses containing alcoholic beverage drinked in a day
  water_litres_per_day: Amount of water's litres drink every day
  carbonated_drinks: Carbonated beverages
  carbonated_drinks_amount: Amount of glasses drinked in a day
  tomatoes: Tomatoes
  coffee: Coffee
  coffee_cups_per_day: Number of cups of coffee drinked in a day
  chocolate: Chocolate
  chocolate_amount: Gramme of chocolate eaten in a day
  soft_cheese: Soft cheese
  soft_cheese_amount: Gramme of soft cheese eaten in a day
  citrus_fruits: Citrus fruits
  citrus_fruits_amount: Number of citrus fruits eaten in a day
