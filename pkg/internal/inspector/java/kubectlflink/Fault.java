package kubectlflink;

import java.io.IOException;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;

/** What went wrong in one part of a rehearsal, in our own words. */
final class Fault extends RuntimeException {
    private static final long serialVersionUID = 1L;
    /** This JVM has less memory than the job's, another logger, and none of its options. */
    private static final Pattern OF_THIS_JVM = Pattern.compile("OutOfMemoryError|StackOverflowError|exits with code: 137|SimpleLogger"
            + "|InaccessibleObjectException|IllegalAccessError|UnsatisfiedLinkError|Preview features");
    private static final Pattern PYTHON_IO = Pattern.compile("FileNotFoundError|PermissionError|OSError");

    private final String part;
    private final boolean unclear;

    private Fault(String part, boolean unclear, String message, Throwable cause) {
        super(message, cause);
        this.part = part;
        this.unclear = unclear;
    }

    /** The cause may be null. */
    static Fault certain(String part, String message, Throwable cause) {
        return new Fault(part, false, message, cause);
    }

    /** Is no reason against the release. */
    static Fault unclear(String part, String message) {
        return new Fault(part, true, message, null);
    }

    /** Gives any failure the form of an answer. */
    static Object of(String part, Throwable failure) {
        Fault fault = failure instanceof Fault ? (Fault) failure : certain(part, Errors.explain(failure), failure);
        boolean unclear = fault.unclear;
        boolean io = PYTHON_IO.matcher(fault.getMessage()).find();
        for (Throwable link : Errors.chain(fault.getCause())) {
            unclear |= OF_THIS_JVM.matcher(link.toString()).find();
            io |= link instanceof IOException || link instanceof TimeoutException || link instanceof java.sql.SQLException;
        }
        return Json.object("part", fault.part, "message", Errors.hide(fault.getMessage()), "unclear", unclear, "io", io);
    }
}
