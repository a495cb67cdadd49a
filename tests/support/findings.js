// These functions judge the page as it is shown now, and return a line for each fault.

window.setTheme = (theme) => {
  document.documentElement.className = document.documentElement.style.colorScheme = theme;
  // A color that is still fading would be judged as it is at that moment.
  for (const each of document.getAnimations()) if (each instanceof CSSTransition) each.finish();
};

window.axeFindings = async (rules) => {
  const options = { resultTypes: ["violations"], selectors: false, preload: false, ...(rules && { runOnly: rules }) };
  const { violations } = await axe.run(options);
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.failureSummary} ${node.html}`.replace(/\s+/g, " ")));
};

window.layoutFindings = () => {
  const NARROW = 140; // In pixels, this is about twenty letters. A word may break only in a wider text.
  const findings = [];
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) findings.push("The page scrolls sideways");

  const content = document.getElementById("content") ?? document.body;
  if (!content.checkVisibility()) findings.push("The page is blank, so nothing on it was judged");
  for (const box of content.querySelectorAll(".overflow-hidden:not(input, select)")) {
    const isCut = box.scrollWidth > box.clientWidth + 1 && getComputedStyle(box).textOverflow !== "ellipsis";
    if (isCut) findings.push(`Cut off at the side: ${box.innerText.slice(0, 60)}`);
  }

  const texts = document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (texts.nextNode()) {
    range.selectNodeContents(texts.currentNode);
    if (range.getBoundingClientRect().width >= NARROW) continue;
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/[\w.@]{2,}/g)) {
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) findings.push(`Squeezed: ${word}`);
    }
  }
  return findings;
};
