package kubectlflink;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;

/** A local or remote environment asks every executor on the class path before it runs a job. In a rehearsal, this one never answers. */
public final class ExecutorGuard implements PipelineExecutorFactory {
    @Override
    public String getName() {
        return "kubectl-flink";
    }

    @Override
    public boolean isCompatibleWith(Configuration ignored) {
        Main.stopOtherExecutor();
        return false;
    }

    @Override
    public PipelineExecutor getExecutor(Configuration ignored) {
        throw new UnsupportedOperationException("it runs no job");
    }
}
