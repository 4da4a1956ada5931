// Reads the images that are pasted or dropped.

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MOST_MEGABYTES = 20;

/** Resolves to a data URL. */
export function readImage(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const refuse = (why: string) => {
      reject(new Error(`${file.name} ${why}`));
    };
    const reader = new FileReader();
    reader.onload = () => {
      resolve(reader.result as string);
    };
    reader.onerror = () => {
      refuse("cannot be read.");
    };
    if (!TYPES.includes(file.type)) refuse("is no PNG, JPEG, GIF or WebP image. Mention other files with @.");
    else if (file.size > MOST_MEGABYTES * 2 ** 20) refuse(`is over ${MOST_MEGABYTES} MB.`);
    else reader.readAsDataURL(file);
  });
}
