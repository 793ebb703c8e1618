// Quotes a word for a POSIX shell, so that a name in a copied command stays one argument.
export const quoted = (word) => (/^[\w.:=@/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
