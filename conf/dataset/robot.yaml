# UCI Robot Execution Failures. L. Seabra Lopes and L. M. Camarinha-Matos; CC BY 4.0.
name: robot
reader: commonspace.datasets.benchmarks.robot
target: [normal, ok]
files:
  robot/lp1.data:
    url: https://raw.githubusercontent.com/MaxBenChrist/robot-failure-dataset/0c1175d796146a30de5f39068db108f3b122aa95/lp1.data.txt
    sha256: e146de5aeaffd864f0e57ce2fe0b58e98582c3e808e6c0e8deb9b25a54ef0cb5
  robot/lp2.data:
    url: https://raw.githubusercontent.com/MaxBenChrist/robot-failure-dataset/0c1175d796146a30de5f39068db108f3b122aa95/lp2.data.txt
    sha256: 565096a67cc8b9e4cef299316b3ab769054215a6342636e208611eafa780f950
  robot/lp3.data:
    url: https://raw.githubusercontent.com/MaxBenChrist/robot-failure-dataset/0c1175d796146a30de5f39068db108f3b122aa95/lp3.data.txt
    sha256: 38e5cb0b22477772a03edee82599591375790cb945cf1256ed0a4b516cc30e1a
  robot/lp4.data:
    url: https://raw.githubusercontent.com/MaxBenChrist/robot-failure-dataset/0c1175d796146a30de5f39068db108f3b122aa95/lp4.data.txt
    sha256: f0c901ead751ff3104d7e1aeb23165efb88270b219c1954c43bfff2344a7bb3c
  robot/lp5.data:
    url: https://raw.githubusercontent.com/MaxBenChrist/robot-failure-dataset/0c1175d796146a30de5f39068db108f3b122aa95/lp5.data.txt
    sha256: 0f327415504dccec9509a84f6fa7aea9ebc28e5fa85f2f00933c90565d51108d
