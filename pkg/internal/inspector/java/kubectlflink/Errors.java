package kubectlflink;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.regex.Pattern;

/** Puts a failure into one line without secrets. Only this process knows those that came from a Secret. */
final class Errors {
    private static final Pattern SENSITIVE = Pattern.compile("(?i)secret|passw|token|credential|(access|account|api|private).?key");
    private static final int SHORTEST_SECRET = 6;
    private static final int LONGEST_PART = 300;
    private static final int DEEPEST_CAUSE = 20;

    private static final List<String> SECRETS = new ArrayList<>();

    static {
        hideSecretsOf(System.getenv());
    }

    private Errors() {}

    static synchronized void hideSecretsOf(Map<String, String> settings) {
        settings.forEach((name, value) -> {
            if (SENSITIVE.matcher(name).find() && value.trim().length() >= SHORTEST_SECRET) {
                SECRETS.add(value.trim());
            }
        });
        SECRETS.sort(Comparator.comparingInt(String::length).reversed());
    }

    /** Names the failure, and its root cause where that adds something. Wrappers that only repeat it at length are left out. */
    static String explain(Throwable failure) {
        List<Throwable> chain = new ArrayList<>();
        for (Throwable link : chain(failure)) {
            boolean wrapper = link instanceof ExecutionException || say(link).length() > LONGEST_PART && repeats(link, link.getCause());
            if (!wrapper || link.getCause() == null) {
                chain.add(link);
            }
        }
        Throwable outer = chain.get(0);
        Throwable root = chain.get(chain.size() - 1);
        return shorten(say(outer)) + (root == outer || repeats(outer, root) ? "" : ": " + shorten(say(root)));
    }

    /** Names the root cause alone. */
    static String root(Throwable failure) {
        return shorten(say(rootOf(failure)));
    }

    static Throwable rootOf(Throwable failure) {
        List<Throwable> chain = chain(failure);
        return chain.get(chain.size() - 1);
    }

    /** Lists a failure, which may be null, and its causes. */
    static List<Throwable> chain(Throwable failure) {
        List<Throwable> chain = new ArrayList<>();
        for (Throwable link = failure; link != null && chain.size() < DEEPEST_CAUSE; link = link.getCause()) {
            chain.add(link);
        }
        return chain;
    }

    static synchronized String hide(String text) {
        for (String secret : SECRETS) {
            text = text == null ? null : text.replace(secret, "***");
        }
        return text;
    }

    private static boolean repeats(Throwable outer, Throwable inner) {
        return inner != null && inner.getMessage() != null && outer.toString().contains(inner.getMessage());
    }

    private static String say(Throwable failure) {
        String message = failure.getMessage();
        if (message == null) {
            return failure.getClass().getSimpleName();
        }
        message = hide(message).replaceAll("\\s+", " ").replaceAll("; Request ID: [^)]*", "").trim();
        if (failure instanceof AccessDeniedException) {
            return "access is denied: " + message;
        }
        return failure.getClass() == IOException.class ? message : failure.getClass().getSimpleName() + ": " + message;
    }

    static String shorten(String line) {
        return line.length() <= LONGEST_PART ? line : line.substring(0, LONGEST_PART) + "...";
    }
}
