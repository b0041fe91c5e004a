package kubectlflink;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

/** Takes what libraries and main() print, which must not end up in the middle of the answer, and keeps the last line. */
final class Output extends OutputStream {
    private static final int LONGEST_LINE = 1 << 16;
    private static volatile String lastLine = "";

    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final boolean kept;

    private Output(boolean kept) {
        this.kept = kept;
    }

    /** Standard error has the logger's lines, which would hide those of main(). */
    static void divert() {
        System.setOut(new PrintStream(new Output(true)));
        System.setErr(new PrintStream(new Output(false)));
    }

    /** Is empty, or goes on from a sentence. */
    static String lastWords() {
        return lastLine.isEmpty() ? "" : "; its last output was: " + Errors.shorten(Errors.hide(lastLine));
    }

    @Override
    public void write(int next) {
        if (next != '\n') {
            if (kept && line.size() < LONGEST_LINE) {
                line.write(next);
            }
            return;
        }
        String text = new String(line.toByteArray(), StandardCharsets.UTF_8).trim();
        line.reset();
        if (!text.isEmpty() && !text.matches("(at|\\.\\.\\.) .*")) {
            lastLine = text;
        }
    }
}
