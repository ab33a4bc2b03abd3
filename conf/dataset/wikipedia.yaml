# Image-text pairs of N. Rasiwasia, J. Costa Pereira, E. Coviello, G. Doyle, G. Lanckriet, R. Levy
# and N. Vasconcelos (ACM Multimedia 2010). No licence accompanies the files; cite their paper.
name: wikipedia
reader: commonspace.datasets.benchmarks.wikipedia
target: art
files:
  wikipedia/raw_features.mat:
    url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/wiki/raw_features.mat
    sha256: ca628f765a69575e168ab29eb97f5ade12fadf47b31de1328c7ff631c7f225ae
  wikipedia/trainset_txt_img_cat.list:
    url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/wiki/trainset_txt_img_cat.list
    sha256: 30c1ba8afbe90da5986de9b12496b6dd2e4680d3876b79ab7aae2e437d5819a3
  wikipedia/testset_txt_img_cat.list:
    url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/wiki/testset_txt_img_cat.list
    sha256: ec3123ee31cc89dd95fbeb23eb73b2ecfd1d8909bba863723471aad99408c1eb
  wikipedia/categories.list:
    url: https://raw.githubusercontent.com/TongJiayan/Multimodal-Retrieve/4a30add0eaa84a1c9b12928eec81c136f72917cb/data/wiki/categories.list
    sha256: 4929f3ee00e9de9ffe11f9ab18fc8919b0f6182cc801309409df2f2d05e2b0f5
