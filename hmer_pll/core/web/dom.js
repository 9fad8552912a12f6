// Making and finding elements.

export const byId = (id) => document.getElementById(id);

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export function make(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

export const parseXml = (markup) => new DOMParser().parseFromString(markup, "application/xml");

export const asMath = (mathml) => parseXml(mathml).documentElement;
