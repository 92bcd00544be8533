initializePanel();
initializeReview();
initializeExchange();
initializeTable();
initializeClasses();
initializeCharts();
restoreView();
window.onpopstate = restoreView;
window.onresize = () => {
  redrawCharts();
  if (view.object !== null) drawPanel();
};
// The URL holds the view, so links within the page scroll without changing it.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.onclick = (event) => {
    event.preventDefault();
    const target = getElement(link.hash.slice(1));
    if (target.matches("details")) target.open = true;
    target.scrollIntoView();
  };
}
