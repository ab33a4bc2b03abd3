# A town's water network. R. Taormina and others, "Battle of the Attack Detection Algorithms", 2018;
# CC BY 4.0. The views are model-labelled, by the first letter of each column's name.
name: batadal
reader: commonspace.datasets.series.batadal
target: 0
views: { levels: L_, flows: F_, states: S_, pressures: P_ }
attacks: # The first and the last hour of each, as dd/mm/yy HH, from the organisers' table.
  - [16/01/17 09, 19/01/17 06]
  - [30/01/17 08, 02/02/17 00]
  - [09/02/17 03, 10/02/17 09]
  - [12/02/17 01, 13/02/17 07]
  - [24/02/17 05, 28/02/17 08]
  - [10/03/17 14, 13/03/17 21]
  - [25/03/17 20, 27/03/17 01]
files:
  extra/batadal/BATADAL_dataset03.csv:
    url: https://raw.githubusercontent.com/scy-phy/www.batadal.net/68567278b7d7114c6c302697e148e55f4c7726dc/data/BATADAL_dataset03.csv
    sha256: 8ca6cb851242254d2605b5a53ba3ba5009e2213a545d65396615f1ce0b426e1b
  extra/batadal/BATADAL_test_dataset.zip:
    url: https://raw.githubusercontent.com/scy-phy/www.batadal.net/68567278b7d7114c6c302697e148e55f4c7726dc/data/BATADAL_test_dataset.zip
    sha256: 27e4a15eca583fca8bf133360866189f50af982899ad18b66dff70fb78d1a6fa
