// How the site's search ranks its results. A guide whose title has the word comes before the API
// reference, which Sphinx would put first. The numbers are Sphinx's defaults.
var Scorer = {
  score([page, title, anchor, description, score]) {
    const query = new URLSearchParams(location.search).get("q").toLowerCase();
    const isGuide = page.startsWith("docs/") && !anchor;
    if (!isGuide || !title.toLowerCase().includes(query)) return score;
    return score + (title.toLowerCase().startsWith(query) ? 200 : 100);
  },
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
