// This script makes the pages work by keyboard and with a screen reader. Unfold builds its menus from elements that
// only a mouse can press, and mending them here saves us from keeping copies of its templates.
{
  const FOCUSABLE = "a[href], button, input:not([type=hidden]), select, textarea, summary, [tabindex='0']";
  // Each key is the Alpine variable that a control sets. A control that shows only an icon needs a label.
  const TOGGLES = {
    sidebarDesktopOpen: { label: "Menu" },
    sidebarMobileOpen: { label: "Menu", panel: "#nav-sidebar", coversPage: true },
    openDropdown: { panel: "[x-show=openDropdown]" },
    openUserLinks: { panel: "[x-show=openUserLinks]" },
    openTheme: { label: "Theme", panel: "[x-show=openTheme]" },
    filterOpen: { panel: "#changelist-filter", coversPage: true },
  };
  const LABELS = {
    "#searchbar, #searchbar-submit": "Search",
    "#nav-sidebar-inner": "Pages",
    "[x-show=openUserLinks]": "Account",
  };
  const all = (selector) => [...document.querySelectorAll(selector)];

  function makeButton(control) {
    const variable = control.getAttribute("x-on:click").match(/\w+/)?.[0];
    const toggle = TOGGLES[variable];
    Object.assign(control, { role: "button", tabIndex: 0, ariaLabel: toggle?.label ?? (control.title || null) });
    if (toggle) control.setAttribute("x-bind:aria-expanded", variable);
    control.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      const panel = toggle?.panel && document.querySelector(toggle.panel);
      if (panel && control.ariaExpanded !== "true") enter(panel, control);
      control.click();
    });
    if (!toggle?.coversPage) return;
    document.addEventListener("keydown", (event) => {
      const isOpen = control.ariaExpanded === "true" && control.checkVisibility();
      if (isOpen && event.key === "Tab" && !event.defaultPrevented) keepTabInside(toggle.panel, event);
    });
  }

  // Tab goes round in a panel that covers the page, since what lies behind it cannot be seen.
  function keepTabInside(panel, event) {
    const stops = all(`${panel} :is(${FOCUSABLE})`).filter((each) => each.tabIndex >= 0 && each.checkVisibility());
    if (event.shiftKey) stops.reverse();
    if (document.activeElement.closest(panel) && document.activeElement !== stops.at(-1)) return;
    event.preventDefault();
    stops[0].focus();
  }

  // A panel is often far from its control in the order of tabbing, so the focus goes there, and Escape brings it back.
  function enter(panel, control) {
    panel.onkeydown = (event) => {
      if (event.key !== "Escape" || event.defaultPrevented) return;
      event.preventDefault(); // A panel inside another closes alone.
      control.click();
      control.focus();
    };
    const shown = new IntersectionObserver((entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      shown.disconnect();
      panel.querySelector(`:is(${FOCUSABLE}):not(.simplebar-content-wrapper)`)?.focus();
    });
    shown.observe(panel);
  }

  function makeRegion(box) {
    const heading = box.closest(":has(h1, h2)").querySelector("h1, h2");
    Object.assign(box, { role: "region", tabIndex: 0, ariaLabel: heading.textContent.trim() });
  }

  function mend() {
    all("[x-on\\:click]:not(button, a[href], [role], #changelist-filter-close)").forEach(makeButton);
    all(".hub-scroll").forEach(makeRegion);
    // An icon is a word in a special font, which a screen reader would read out.
    all(".material-symbols-outlined:not([role])").forEach((icon) => (icon.ariaHidden = "true"));
    all("div[title]:has(> .material-symbols-outlined)").forEach((yesOrNo) => (yesOrNo.role = "img"));
    for (const [selector, label] of Object.entries(LABELS)) all(selector).forEach((each) => (each.ariaLabel = label));
    (document.getElementById("main") ?? document.getElementById("page")).role = "main";
  }

  function showFirstError() {
    const first = document.querySelector("form :is(div.errornote, .hub-notice.danger, [aria-invalid=true])");
    if (!first) return;
    all("details").forEach((section) => (section.open ||= section.contains(first)));
    first.focus({ preventScroll: true });
    (document.getElementById(`${first.id}_error`) ?? first).scrollIntoView({ block: "center" });
  }

  // A live status is replaced whole every few seconds, which would drop the focus from a link or button in it.
  function keepFocus({ detail: { target } }) {
    if (!target.contains(document.activeElement)) return;
    const identity = (element) => element.href ?? element.ariaLabel ?? element.textContent;
    const focused = identity(document.activeElement);
    const successor = () => all(`#${target.id} :is(${FOCUSABLE})`).find((each) => identity(each) === focused);
    document.addEventListener("htmx:afterSwap", () => successor()?.focus({ preventScroll: true }), { once: true });
  }

  document.addEventListener("DOMContentLoaded", mend);
  document.addEventListener("htmx:afterSwap", mend);
  document.addEventListener("htmx:beforeSwap", keepFocus);
  window.addEventListener("load", showFirstError); // This runs after Django has put the focus on the first field.
}
