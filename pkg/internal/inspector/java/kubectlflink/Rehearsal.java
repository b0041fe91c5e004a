package kubectlflink;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.configuration.Configuration;

/** Does what a JobManager would do with a release, up to the point where it would submit the job. */
final class Rehearsal {
    private final Map<?, ?> release;
    private final Configuration config;
    private final List<Object> faults = new ArrayList<>();

    private Rehearsal(Map<?, ?> release, Configuration config) {
        this.release = release;
        this.config = config;
    }

    /** The configuration is the job's own, without what the inspector sets for itself. */
    static Object of(Map<?, ?> release, Configuration config, ExecutorService threads) throws Exception {
        return new Rehearsal(release, config).play(threads);
    }

    private Object play(ExecutorService threads) throws Exception {
        List<Future<Object>> processes = new ArrayList<>();
        for (Object role : Json.list(release, "roles")) {
            Configuration own = new Configuration(config);
            processes.add(threads.submit(() -> Processes.faultOf((String) role, own)));
        }

        Object graph = null;
        Main main = new Main(config);
        PackagedProgram program = null;
        Map<?, ?> wanted = (Map<?, ?>) release.get("program");
        if (wanted != null) {
            program = attempt(Program.JAR, () -> Program.load(wanted, config));
        }
        if (program != null && Json.flag(wanted, "run")) {
            PackagedProgram loaded = program;
            graph = attempt(Main.PART, () -> main.graphOf(loaded));
        }
        // A factory may be in the job's jar, and main() may choose another.
        if (wanted == null || program != null) {
            ClassLoader classes = program == null ? Rehearsal.class.getClassLoader() : program.getUserCodeClassLoader();
            attempt(Factories.PART, () -> Factories.load(main.configuration(), (String) release.get("haType"), classes, wanted != null));
        }
        for (Future<Object> process : processes) {
            if (process.get() != null) {
                faults.add(process.get());
            }
        }
        return Json.object("graph", graph, "faults", faults);
    }

    /** Returns null after a failure. */
    private <T> T attempt(String part, Callable<T> work) {
        try {
            return work.call();
        } catch (Throwable failure) {
            faults.add(Fault.of(part, failure));
            return null;
        }
    }
}
