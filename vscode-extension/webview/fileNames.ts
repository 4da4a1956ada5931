// Tells which words and links of an answer name a file, in the spelling of any system.

/** A path that starts with two slashes is on another machine, which a click must not reach. */
const SHARE = /^[/\\]{2}/;

export function isFileLink(target: string): boolean {
  if (/^[a-z]:[/\\](?![/\\])/i.test(target)) return true;
  return !SHARE.test(target) && !/^([a-z][a-z\d+.-]*:(?!\d+(-\d+)?$)|#|$)/i.test(target);
}

export function looksLikeFile(text: string, isLanguage: (ending: string) => boolean): boolean {
  const place = /^((?:[a-z]:[/\\](?![/\\]))?[\p{L}\p{N}_@./\\-]+)\.([a-z]\w*)(:\d+(?:[-:]\d+)?)?$/iu;
  const [, path = "", ending = "", line] = place.exec(text) ?? [];
  return path !== "" && !SHARE.test(path) && (line !== undefined || /[/\\]/.test(path) || isLanguage(ending));
}
