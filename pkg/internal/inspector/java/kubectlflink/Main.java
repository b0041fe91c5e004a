package kubectlflink;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.client.ClientUtils;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.client.program.PackagedProgramUtils;
import org.apache.flink.client.program.ProgramInvocationException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;
import org.apache.flink.core.execution.PipelineExecutorServiceLoader;

/**
 * Runs main() with an executor that takes the first job's graph, and never returns. So nothing is submitted, and it does
 * not matter whether main() would go on to wait, to exit, or to catch what is thrown at it.
 */
final class Main implements PipelineExecutorServiceLoader, PipelineExecutorFactory, PipelineExecutor {
    static final String PART = "main";

    private static final String TARGET = "embedded";
    private static final int PATIENCE_SECONDS = 90;
    private static volatile Main running;

    private final CompletableFuture<Object> graph = new CompletableFuture<>();
    private volatile Configuration config;
    private volatile Throwable rejected;

    Main(Configuration config) {
        this.config = config;
    }

    /** Is the job's own, once main() has built one. */
    Configuration configuration() {
        return config;
    }

    Object graphOf(PackagedProgram program) throws InterruptedException {
        running = this;
        config.set(DeploymentOptions.TARGET, TARGET);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            fail("main() ended its JVM before it built a job" + Output.lastWords(), null);
            waitForHalt();
        }));
        Thread thread = new Thread(() -> run(program), "main-of-the-job");
        thread.setDaemon(true);
        thread.start();
        try {
            return graph.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
        } catch (TimeoutException slow) {
            throw Fault.unclear(PART, "main() had built no job after " + PATIENCE_SECONDS + " s");
        } catch (ExecutionException failure) {
            throw (Fault) failure.getCause();
        }
    }

    private void run(PackagedProgram program) {
        try {
            ClientUtils.executeProgram(this, config, program, false, true);
            fail(rejected == null ? "main() returned and built no job" : "Flink rejects the job: " + Errors.root(rejected), rejected);
        } catch (Throwable failure) {
            boolean python = PackagedProgramUtils.isPython(program.getMainClassName());
            boolean wrapped = failure instanceof ProgramInvocationException && failure.getCause() != null;
            Throwable own = wrapped ? failure.getCause() : failure;
            fail(python ? "the Python program failed: " + ofPython(own) : "main() threw " + Errors.explain(own), failure);
        }
    }

    /** Python's own exception is only in what its process has printed. Flink names a file by the copy that it was to make. */
    private static String ofPython(Throwable failure) {
        return (Errors.root(failure) + Output.lastWords()).replaceAll("/\\S*/pyflink(/[0-9a-f-]{36})+/", "");
    }

    private void fail(String message, Throwable cause) {
        graph.completeExceptionally(Fault.certain(PART, message, cause));
    }

    /** Ends the rehearsal of a main() that goes around this executor. It returns only where there is none. */
    static void stopOtherExecutor() {
        if (running != null) {
            running.graph.completeExceptionally(Fault.unclear(PART, "main() runs a job in a local or remote environment, which a rehearsal does not allow"));
            waitForHalt();
        }
    }

    private static void waitForHalt() {
        while (true) {
            Thread.interrupted();
            LockSupport.park();
        }
    }

    @Override
    public CompletableFuture<JobClient> execute(Pipeline pipeline, Configuration ofJob, ClassLoader classes) {
        Object built;
        try {
            built = Graph.of(pipeline, ofJob, classes);
        } catch (RuntimeException | LinkageError failure) {
            rejected = failure;
            throw failure;
        }
        config = ofJob;
        graph.complete(built);
        waitForHalt();
        return null;
    }

    @Override
    public PipelineExecutorFactory getExecutorFactory(Configuration ignored) {
        return this;
    }

    @Override
    public Stream<String> getExecutorNames() {
        return Stream.of(TARGET);
    }

    @Override
    public String getName() {
        return TARGET;
    }

    @Override
    public boolean isCompatibleWith(Configuration ignored) {
        return true;
    }

    @Override
    public PipelineExecutor getExecutor(Configuration ignored) {
        return this;
    }
}
